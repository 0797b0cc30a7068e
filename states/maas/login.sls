# SLS files that were written for salt-formula-maas require this state, and often get it by including one of ours.
# On a MAAS host it saves the admin's key where maasflow looks last. Anywhere else it succeeds and does nothing.
{%- from "maas/map.jinja" import region with context %}
{%- set admin = (region.get("admin") or {}).get("username") %}

maas_login_admin:
  cmd.run:
    - name: >-
        key=$(maas-region apikey --username="$MAAS_ADMIN") &&
        (umask 077 && echo "$key" > /var/lib/maas/.maas_credentials)
    - shell: /bin/sh
{%- if admin %}
    - env:
      - MAAS_ADMIN: {{ admin | string | tojson }}
    - onlyif: command -v maas-region && test -w /var/lib/maas
{%- else %}
    - onlyif: exit 1
{%- endif %}
