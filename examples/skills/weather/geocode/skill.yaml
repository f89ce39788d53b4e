id: geocode
version: 1.0.0
description: Finds the latitude and longitude of a city or postal code.
tags: [weather]
side_effect: false
timeout_ms: 4000
network_policy:
  allowed_hosts: ["geocoding-api.open-meteo.com:443"]

config_schema:
  base_url: { type: string, format: uri, default: "https://geocoding-api.open-meteo.com/v1" }

input_schema:
  type: object
  required: [address]
  properties:
    address: { type: string, minLength: 2, description: A city's name or a postal code }

output_schema:
  type: object
  required: [name, lat, lon]
  properties:
    name: { type: string, description: "The best match, with its country" }
    lat: { type: number }
    lon: { type: number }

examples:
  - input: { address: Oslo }
    http:
      - url: https://geocoding-api.open-meteo.com/v1/search?name=Oslo
        json: { results: [{ name: Oslo, country: Norway, latitude: 59.91, longitude: 10.75 }] }
    output: { name: "Oslo, Norway", lat: 59.91, lon: 10.75 }
