import type { Progress } from '../../../core/call.js';
import type { SkillListing } from '../../../core/listing.js';
import type { LogEntry } from '../../../core/log.js';
import type { Manifest } from '../../../core/manifest.js';
import type { CallResult } from '../../../core/result.js';

/** A skill whose manifest does not load has only what its listing has. */
export type CatalogEntry = SkillListing &
  Partial<Pick<Manifest, 'name' | 'owner' | 'group' | 'kind' | 'required_secrets'>>;

/** One line of a streamed call. The result is the last. */
export type StreamLine =
  | { log: Pick<LogEntry, 'level' | 'message' | 'skill' | 'data'>; at_ms: number }
  | { progress: Progress }
  | { dropped: number }
  | { result: CallResult };
