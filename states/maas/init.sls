# For a top file that says "maas": the region, where the pillar enables it.
{%- from "maas/map.jinja" import region with context %}

include:
  - {{ "maas.region" if region.get("enabled") else "maas.login" }}
