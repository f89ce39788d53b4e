import type { VNode } from 'preact';
import { choose, isDark, language } from '../preferences.js';
import { t } from '../words.js';
import { Icon } from './icon.js';

export function Switches({ onChange }: { onChange: () => void }): VNode {
  const [otherLanguage, itsName] = language() === 'en' ? ['zh-CN', '中文'] : ['en', 'English'];
  const set = (...choice: Parameters<typeof choose>): void => {
    choose(...choice);
    onChange();
  };
  return (
    <div class="row switches">
      <button type="button" class="quiet" lang={otherLanguage} onClick={() => set('language', otherLanguage)}>
        {itsName}
      </button>
      <button type="button" class="quiet" onClick={() => set('theme', isDark() ? 'light' : 'dark')}>
        <Icon name={isDark() ? 'sun' : 'moon'} />
        {isDark() ? t('Light') : t('Dark')}
      </button>
    </div>
  );
}
