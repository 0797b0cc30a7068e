# Give each Ready machine its disk_layout.
include:
  - maas.login

maas_machines_storage:
  maasng.storage_configured:
    - require:
      - cmd: maas_login_admin
