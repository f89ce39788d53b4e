import { render } from 'preact';
import { App } from './app.js';
import { applyPreferences } from './preferences.js';

// Before the first paint, so that a dark page does not flash white.
applyPreferences();
addEventListener('DOMContentLoaded', () => render(<App />, document.getElementById('app') as HTMLElement));
