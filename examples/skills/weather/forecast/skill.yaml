id: forecast
version: 1.0.0
description: Tells the weather in a city for the present hour, as numbers and as one sentence.
tags: [weather]

input_schema:
  type: object
  required: [city]
  properties:
    city: { type: string, minLength: 2, description: "A city's name, such as Oslo" }
    unit: { enum: [celsius, fahrenheit], default: celsius, description: For the sentence }

steps:
  - id: place
    skill: geocode
    input: { address: "${input.city}" }

  # When its provider is down, weather-now falls back on another, and the result says so under `degraded`.
  - id: now
    skill: weather-now
    input: { lat: "${steps.place.lat}", lon: "${steps.place.lon}" }

  - id: wording
    skill: weather-text
    input:
      place: ${steps.place.name}
      celsius: ${steps.now.celsius}
      wind_mps: ${steps.now.wind_mps}
      unit: ${input.unit}

output:
  text: ${steps.wording.text}
  celsius: ${steps.now.celsius}
  source: ${steps.now.source}

output_schema:
  type: object
  required: [text, celsius, source]
  properties:
    text: { type: string }
    celsius: { type: number }
    source: { type: string, description: The provider to credit }

examples:
  - request: What is the weather like in Oslo?
    input: { city: Oslo }
    dependencies:
      - { skill: geocode, output: { name: Oslo, lat: 59.91, lon: 10.75 } }
      - { skill: weather-now, input: { lat: 59.91 }, output: { celsius: 10, wind_mps: 3.2, source: Open-Meteo } }
    output: { text: "Oslo: 10 °C, with wind at 3 m/s.", celsius: 10, source: Open-Meteo }
