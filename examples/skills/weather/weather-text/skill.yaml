id: weather-text
version: 1.0.0
description: Words a known temperature and wind speed as one English sentence. It looks nothing up.
tags: [weather]
side_effect: false

input_schema:
  type: object
  required: [place, celsius, wind_mps]
  properties:
    place: { type: string, description: The name to print }
    celsius: { type: number, description: The temperature }
    wind_mps: { type: number, description: The wind in metres a second }
    unit: { enum: [celsius, fahrenheit], default: celsius, description: The unit to print }

output_schema:
  type: object
  required: [text]
  properties:
    text: { type: string }

examples:
  - input: { place: Oslo, celsius: 10, wind_mps: 3.2, unit: fahrenheit }
    output: { text: "Oslo: 50 °F, with wind at 3 m/s." }
