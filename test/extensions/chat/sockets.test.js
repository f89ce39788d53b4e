import { test, vi } from 'vitest';
import { startDingtalkSocket } from './dingtalk-driver.js';
import { startFeishuSocket } from './feishu-driver.js';
import { hasSdk, SDK_MODULES } from './feishu-socket-mock.js';
import { startSlackSocket } from './slack-mock.js';
import { chatSuite } from './suite.js';

if (hasSdk) {
  // The suite's servers inherit this, and find the SDK by it.
  vi.stubEnv('NODE_PATH', SDK_MODULES);
  chatSuite('The socket modes', startSlackSocket, startFeishuSocket, startDingtalkSocket);
} else {
  chatSuite('The socket modes', startSlackSocket, startDingtalkSocket);
  test.skip("Feishu's long connection, which needs test/optional/feishu installed", () => {});
}
