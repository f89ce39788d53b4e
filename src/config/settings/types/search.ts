export interface EmbedderSettings {
  /** With `base_url`, the endpoint's name for it. Without, a model on huggingface.co or a folder. */
  model: string;
  base_url?: string;
  api_key?: string;
  query_prefix: string;
  skill_prefix: string;
  timeout_ms: number;
  /** For a local model. */
  dtype: 'q8' | 'fp16' | 'fp32';
  pooling: 'mean' | 'cls';
}

export interface SearchSettings {
  search: { embedder?: EmbedderSettings; enrich: boolean };
}

export const SEARCH_DEFAULTS: SearchSettings = { search: { enrich: false } };
