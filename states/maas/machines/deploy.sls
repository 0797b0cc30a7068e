# Start the deployment of each Ready machine, which erases its disks. Does not wait for it.
include:
  - maas.login

deploy_machines:
  module.run:
    - maas.deploy_machines: []
    - require:
      - cmd: maas_login_admin
