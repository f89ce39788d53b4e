id: weather-now
version: 1.0.0
description: Gives the temperature and wind at a latitude and longitude, from Open-Meteo.
fallback_skill_id: weather-now-backup
tags: [weather]
side_effect: false
timeout_ms: 4000
network_policy:
  allowed_hosts: ["api.open-meteo.com:443"]

config_schema:
  base_url: { type: string, format: uri, default: "https://api.open-meteo.com/v1" }

input_schema:
  type: object
  required: [lat, lon]
  properties:
    lat: { type: number, minimum: -90, maximum: 90, description: Degrees north }
    lon: { type: number, minimum: -180, maximum: 180, description: Degrees east }

output_schema:
  type: object
  required: [celsius, wind_mps, source]
  properties:
    celsius: { type: number }
    wind_mps: { type: number, description: Metres a second }
    source: { type: string, description: The provider to credit }

examples:
  - input: { lat: 59.91, lon: 10.75 }
    http:
      - url: https://api.open-meteo.com/v1/forecast?latitude=59.91&longitude=10.75
        json: { current: { temperature_2m: 10, wind_speed_10m: 3.2 } }
    output: { celsius: 10, wind_mps: 3.2, source: Open-Meteo }
