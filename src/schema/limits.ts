/** The limits of the settings that bound a value. */
export interface ValueLimits {
  input_bytes: number;
  /** How deeply input and output may nest. */
  depth: number;
}

export const DEFAULT_VALUE_LIMITS: ValueLimits = { input_bytes: 16 * 1024 ** 2, depth: 128 };
