# Show each machine's status. Changes nothing.
include:
  - maas.login

check_machines_status:
  module.run:
    - maas.machines_status: []
    - require:
      - cmd: maas_login_admin
