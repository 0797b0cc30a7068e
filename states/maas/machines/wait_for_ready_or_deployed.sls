# Wait until every machine in the pillar is Ready, or already Deployed.
{%- from "maas/map.jinja" import region with context %}

include:
  - maas.login

wait_for_machines_ready_or_deployed:
  module.run:
    - maas.wait_for_machine_status:
      - req_status: "Ready|Deployed"
      - timeout: {{ region.timeout.ready | tojson }}
      - attempts: {{ region.timeout.attempts | tojson }}
    - require:
      - cmd: maas_login_admin
