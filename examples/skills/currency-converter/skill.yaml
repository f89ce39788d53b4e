id: currency-converter
version: 1.0.0
description: >-
  Converts an amount of money from one currency to another at the latest daily reference rate of central banks.
  Use it for estimates and reports; the rates are not live trading quotes.
tags: [finance]
side_effect: false
timeout_ms: 10000
cache: shared # Rates are public, so one caller's lookup may serve the next.
network_policy:
  allowed_hosts: ["api.frankfurter.dev:443"]
  timeout_ms: 5000

config_schema:
  api_base_url:
    type: string
    format: uri
    default: https://api.frankfurter.dev/v2
    description: A server with version 2 of Frankfurter's API
  cache_seconds: { type: integer, minimum: 1, default: 3600, description: How long a rate is reused }

input_schema:
  type: object
  required: [from, to]
  properties:
    from:
      { type: string, pattern: "^[A-Za-z]{3}$", description: "The currency you have, as an ISO 4217 code such as USD" }
    to: { type: string, pattern: "^[A-Za-z]{3}$", description: "The currency you want, such as CNY" }
    amount: { type: number, default: 1, description: How much to convert }

output_schema:
  type: object
  required: [from, to, amount, rate, converted]
  properties:
    from: { type: string }
    to: { type: string }
    amount: { type: number }
    rate: { type: number, description: What one unit of `from` is worth in `to` }
    converted: { type: number, description: Not rounded to the currency's smallest coin }
    date: { type: string, format: date, description: The day of the rate; absent when both currencies are the same }

examples:
  - request: How much is 100 dollars in yuan?
    input: { from: USD, to: CNY, amount: 100 }
    http:
      - url: https://api.frankfurter.dev/v2/rates?base=USD&quotes=CNY
        json: [{ date: "2026-01-02", base: USD, quote: CNY, rate: 7.1 }]
    output: { from: USD, to: CNY, amount: 100, rate: 7.1, converted: 710, date: "2026-01-02" }
  - input: { from: eur, to: EUR, amount: 5 }
    output: { from: EUR, to: EUR, amount: 5, rate: 1, converted: 5 }
  - input: { from: dollars, to: EUR }
    error: INVALID_INPUT
