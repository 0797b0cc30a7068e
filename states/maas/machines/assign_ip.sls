# Give each Ready machine the interfaces and addresses that the pillar describes.
include:
  - maas.login

assign_ips_to_machines:
  module.run:
    - maas.process_assign_machines_ip: []
    - require:
      - cmd: maas_login_admin
