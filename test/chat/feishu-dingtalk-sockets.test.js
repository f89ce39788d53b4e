import { test, vi } from 'vitest';
import { startDingtalkSocket } from './dingtalk-driver.js';
import { startFeishuSocket } from './feishu-driver.js';
import { hasSdk, SDK_MODULES } from './feishu-socket-mock.js';
import { chatSuite } from './suite.js';

if (hasSdk) {
  // The suite's servers inherit this, and find the SDK by it.
  vi.stubEnv('NODE_PATH', SDK_MODULES);
  chatSuite("Feishu's long connection and DingTalk's Stream mode", startFeishuSocket, startDingtalkSocket);
} else {
  chatSuite("DingTalk's Stream mode", startDingtalkSocket);
  test.skip("Feishu's long connection, which needs test/optional/feishu installed", () => {});
}
