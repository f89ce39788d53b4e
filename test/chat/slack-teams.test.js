import { startSlack, startSlackSocket } from './slack-mock.js';
import { chatSuite } from './suite.js';
import { startTeams } from './teams-mock.js';

chatSuite('Slack and Teams webhooks', startSlack, startTeams);
chatSuite('Slack Socket Mode', startSlackSocket);
