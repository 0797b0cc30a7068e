# Wait until every machine in the pillar is Ready.
{%- from "maas/map.jinja" import region with context %}

include:
  - maas.login

wait_for_machines_ready:
  module.run:
    - maas.wait_for_machine_status:
      - req_status: Ready
      - timeout: {{ region.timeout.ready | tojson }}
      - attempts: {{ region.timeout.attempts | tojson }}
    - require:
      - cmd: maas_login_admin
