import * as z from 'zod';
import { text } from '../../yaml/fields.js';

export const objectStore = z.strictObject({ bucket: text });
