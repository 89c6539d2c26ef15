# A first configuration: one rule, and one contact whose webhook is examples/receiver.py.
rule_files: [rules.yml]
contacts:
  - {name: on-call, webhook: "http://127.0.0.1:9000/hook"}
contact_groups:
  - {name: gpu-team, contacts: [on-call]}
route: {group_wait: 0s, group_interval: 5s}
