# yaml-language-server: $schema=.skillyard/schemas/cli-config.json
# Each command works at a terminal (skillyard rate USD CNY) and in chat (/rate USD CNY).
commands:
  - name: rate
    description: Convert money at the day's reference rate
    skill_id: currency-converter
    args: [from, to, amount]
    reply: "{{amount}} {{from}} = {{converted}} {{to}}{{#date}} (rate of {{date}}){{/date}}"

  - name: weather
    description: The weather in a city
    skill_id: forecast
    args:
      - city...
      - { name: --unit, default: celsius, choices: [celsius, fahrenheit] }
    reply: "{{text}} Source: {{source}}"

  - name: text
    description: Measure and compare texts
    subcommands:
      - { name: stats, skill_id: text-stats, args: [text...] }
      - { name: diff, skill_id: text-diff, args: [before, after] }
