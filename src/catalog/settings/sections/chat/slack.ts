import * as z from 'zod';
import { approvalKeys, sharedChatKeys } from './shared.js';

export const slackSchema = z.strictObject({ ...sharedChatKeys, ...approvalKeys });
