/** The root element holds the language and the theme; local storage remembers a choice. */
export function applyPreferences(): void {
  const root = document.documentElement;
  root.lang = localStorage.getItem('skillyard.language') ?? (navigator.language.startsWith('zh') ? 'zh-CN' : 'en');
  const theme = localStorage.getItem('skillyard.theme');
  if (theme) root.dataset.theme = theme;
}

export function language(): 'en' | 'zh-CN' {
  return document.documentElement.lang === 'zh-CN' ? 'zh-CN' : 'en';
}

export function isDark(): boolean {
  const { theme } = document.documentElement.dataset;
  return theme ? theme === 'dark' : matchMedia('(prefers-color-scheme: dark)').matches;
}

export function choose(preference: 'language' | 'theme', value: string): void {
  localStorage.setItem(`skillyard.${preference}`, value);
  applyPreferences();
}
