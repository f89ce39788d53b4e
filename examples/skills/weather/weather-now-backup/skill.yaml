id: weather-now-backup
version: 1.0.0
description: Stands in for weather-now with MET Norway's forecast. Call weather-now, which uses it when need be.
tags: [weather]
side_effect: false
timeout_ms: 4000
network_policy:
  allowed_hosts: ["api.met.no:443"]

config_schema:
  base_url: { type: string, format: uri, default: "https://api.met.no/weatherapi/locationforecast/2.0" }
  user_agent: { type: string, default: skillyard-example/1.0, description: MET Norway asks that it name you }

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
      - url: https://api.met.no/weatherapi/locationforecast/2.0/compact?lat=59.9100&lon=10.7500
        json:
          properties:
            timeseries: [{ data: { instant: { details: { air_temperature: 10, wind_speed: 3.2 } } } }]
    output: { celsius: 10, wind_mps: 3.2, source: MET Norway }
