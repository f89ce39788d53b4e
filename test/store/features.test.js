import { stringify } from 'yaml';
import { makeProject } from '../support/project.js';
import { featureSuite } from './feature-suite.js';

featureSuite((files, settings) => makeProject(files, { 'skillyard.yaml': stringify(settings) }));
