import * as z from 'zod';
import { sharedChatKeys } from './shared.js';

export const dingtalkSchema = z.strictObject({ ...sharedChatKeys });
