import * as z from 'zod';
import { sharedChatKeys } from './shared.js';

export const teamsSchema = z.strictObject({ ...sharedChatKeys });
