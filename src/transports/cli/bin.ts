#!/usr/bin/env node
import { join } from 'node:path';
import { loadBundle } from './code-cache.js';

const bundle = join(__dirname, 'program.js');
loadBundle(bundle)(require, bundle);
