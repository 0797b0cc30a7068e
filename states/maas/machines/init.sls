# Create the pillar's machines in MAAS, which commissions them, and update those that it has.
include:
  - maas.login

create__machines:
  module.run:
    - maas.process_machines: []
    - require:
      - cmd: maas_login_admin
