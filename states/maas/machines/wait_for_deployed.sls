# Wait until every machine in the pillar is Deployed.
{%- from "maas/map.jinja" import region with context %}

include:
  - maas.login

wait_for_machines_deployed:
  module.run:
    - maas.wait_for_machine_status:
      - req_status: Deployed
      - timeout: {{ region.timeout.deployed | tojson }}
      - attempts: {{ region.timeout.attempts | tojson }}
    - require:
      - cmd: maas_login_admin
