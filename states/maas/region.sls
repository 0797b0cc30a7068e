# Everything under maas:region that MAAS's API can configure. The host itself is not set up.
{%- from "maas/map.jinja" import region with context %}

include:
  - maas.login

{%- if region.get("enabled") | string | lower not in ("false", "no", "off", "0") %}

maas_region:
  maas.region_configured:
    - require:
      - cmd: maas_login_admin
{%- endif %}
