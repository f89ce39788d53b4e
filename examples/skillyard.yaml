# The operator's settings. Only handbook-search needs them; the rest repeat defaults to show what to change.
# When you point a skill at another service, change `config` and `allowed_hosts` together.
skills:
  handbook-search:
    folders: { docs: ./handbook }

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

  geocode:
    config:
      base_url: https://geocoding-api.open-meteo.com/v1
    allowed_hosts: ["geocoding-api.open-meteo.com:443"]

  weather-now:
    config:
      base_url: https://api.open-meteo.com/v1
    allowed_hosts: ["api.open-meteo.com:443"]

  weather-now-backup:
    config:
      base_url: https://api.met.no/weatherapi/locationforecast/2.0
    allowed_hosts: ["api.met.no:443"]

  air-quality:
    config:
      base_url: https://air-quality-api.open-meteo.com/v1
    allowed_hosts: ["air-quality-api.open-meteo.com:443"]

  ledger-post:
    config:
      base_url: http://localhost:8700
    allowed_hosts: ["localhost:8700"]
