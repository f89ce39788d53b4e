# The operator's settings. Each skill runs without them; these repeat its defaults to show what to change.
# When you point a skill at another service, change `config` and `allowed_hosts` together.
skills:
  currency-converter:
    config:
      api_base_url: https://api.frankfurter.dev/v2
    allowed_hosts: ["api.frankfurter.dev:443"]

  llm-chat:
    config:
      base_url: http://localhost:11434/v1
      model: llama3.2
    allowed_hosts: ["localhost:11434"]

  llm-chat-backup:
    config:
      base_url: http://localhost:8080/v1
    allowed_hosts: ["localhost:8080"]
