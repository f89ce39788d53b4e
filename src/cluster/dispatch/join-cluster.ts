export { checkKey, requireKey } from '../cluster-key.js';
export { createDispatcher } from './cluster-dispatcher.js';
