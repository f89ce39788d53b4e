id: trip-brief
version: 1.0.0
description: >-
  Gathers a destination's temperature, air quality and exchange rate for a traveller. A source that is down or slow
  is left out, and the result is then marked as partial.
tags: [weather, travel]
timeout_ms: 15000

input_schema:
  type: object
  required: [city, home_currency, local_currency]
  properties:
    city: { type: string, minLength: 2, description: The destination }
    home_currency: { type: string, pattern: "^[A-Za-z]{3}$", description: "An ISO 4217 code, such as USD" }
    local_currency: { type: string, pattern: "^[A-Za-z]{3}$", description: "The destination's, such as NOK" }

steps:
  - id: place
    skill: geocode
    input: { address: "${input.city}" }

  # These two start together once the place is known.
  - id: weather
    skill: weather-now
    input: { lat: "${steps.place.lat}", lon: "${steps.place.lon}" }
    optional: true
    timeout_ms: 5000
  - id: air
    skill: air-quality
    input: { lat: "${steps.place.lat}", lon: "${steps.place.lon}" }
    optional: true
    timeout_ms: 5000

  # This one refers to no step, so it starts at once.
  - id: money
    skill: currency-converter
    input: { from: "${input.home_currency}", to: "${input.local_currency}" }
    optional: true
    timeout_ms: 5000

output:
  place: ${steps.place.name}
  celsius: ${steps.weather.celsius}
  air_quality_index: ${steps.air.index}
  exchange_rate: ${steps.money.rate}

output_schema:
  type: object
  required: [place]
  properties:
    place: { type: string }
    celsius: { type: number }
    air_quality_index: { type: number, description: The European index; lower is cleaner }
    exchange_rate: { type: number, description: What one unit of the home currency buys }

examples:
  - request: I fly from New York to Oslo tomorrow. What should I know?
    input: { city: Oslo, home_currency: USD, local_currency: NOK }
    dependencies:
      - { skill: geocode, output: { name: Oslo, lat: 59.91, lon: 10.75 } }
      - { skill: weather-now, output: { celsius: 10, wind_mps: 3.2, source: Open-Meteo } }
      - { skill: air-quality, error: TIMEOUT } # So its part is left out.
      - { skill: currency-converter, output: { from: USD, to: NOK, amount: 1, rate: 10.2, converted: 10.2 } }
    output: { place: Oslo, celsius: 10, exchange_rate: 10.2 }
