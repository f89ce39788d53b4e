export interface Embedder {
  /** How many texts to send at once. */
  readonly batchSize: number;
  /** A vector of length 1 for each text. */
  embed(texts: string[], timeoutMs: number): Promise<Float32Array[]>;
  close(): Promise<void>;
}

/** The cosine, for vectors of length 1. */
export function similarity(a: Float32Array, b: Float32Array): number {
  let sum = 0;
  for (let at = 0; at < a.length; at++) sum += (a[at] as number) * (b[at] as number);
  return sum;
}
