/** An OpenAI-compatible endpoint, and how `ask` uses it. */
export interface LlmEndpoint {
  base_url: string;
  model: string;
  api_key?: string | undefined;
  temperature?: number | undefined;
  /** For one request. */
  timeout_ms: number;
  /** Counts the first. */
  max_attempts: number;
  /** How many times one `ask` may turn to the model. */
  max_steps: number;
  /** How many skills the model chooses among. */
  shortlist: number;
  /** A longer result is shortened for the model. */
  result_chars: number;
}

export interface LlmSettings {
  llm?: LlmEndpoint | undefined;
}

export const RESULT_CHARS = { least: 200, usual: 20_000 };
