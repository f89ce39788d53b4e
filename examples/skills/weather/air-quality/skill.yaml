id: air-quality
version: 1.0.0
description: Gives the European air quality index, a measure of pollution, at a latitude and longitude.
tags: [weather]
side_effect: false
timeout_ms: 4000
network_policy:
  allowed_hosts: ["air-quality-api.open-meteo.com:443"]

config_schema:
  base_url: { type: string, format: uri, default: "https://air-quality-api.open-meteo.com/v1" }

input_schema:
  type: object
  required: [lat, lon]
  properties:
    lat: { type: number, minimum: -90, maximum: 90, description: Degrees north }
    lon: { type: number, minimum: -180, maximum: 180, description: Degrees east }

output_schema:
  type: object
  required: [index]
  properties:
    index: { type: number, description: Lower is cleaner }

examples:
  - input: { lat: 59.91, lon: 10.75 }
    http:
      - url: https://air-quality-api.open-meteo.com/v1/air-quality?latitude=59.91&longitude=10.75
        json: { current: { european_aqi: 21 } }
    output: { index: 21 }
