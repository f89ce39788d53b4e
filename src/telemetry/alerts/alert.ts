export type AlertKind = 'health_low' | 'circuit_opened' | 'rolled_back' | 'skill_broken' | 'outcome_unknown';

/** What a webhook receives. It quotes no error message of a call, since those may hold a caller's data. */
export interface Alert {
  /** Sorts by time. */
  id: string;
  kind: AlertKind;
  skill: string;
  owner: string | null;
  message: string;
  /** The skill's health over the 7 days before today. */
  last_week_score: number | null;
  /** ISO 8601. */
  at: string;
  score?: number;
  call_id?: string;
}
