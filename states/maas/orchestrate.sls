{#- Deploys many regions, one minion for each: salt-run state.orchestrate maas.orchestrate
    The pillar's maas:orchestrate holds the arguments of the runner maas.deploy, which checks them. #}

deploy_regions:
  salt.runner:
    - name: maas.deploy
    - kwarg: {{ pillar.get("maas", {}).get("orchestrate") | default({}, true) | tojson }}
