import * as z from 'zod';

export const httpSchema = z.strictObject({});
