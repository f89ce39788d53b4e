/** A module that some Python code may import. */
export interface PythonImport {
  /** How many dots lead the name. */
  level: number;
  names: string[];
  line: number;
}

/** A file of the project's that has one of these names must not be taken in the place of Python's own. */
export const STANDARD_LIBRARY = new Set(
  `__future__ _thread abc aifc annotationlib antigravity argparse array ast asynchat asyncio asyncore atexit audioop
base64 bdb binascii bisect builtins bz2 cProfile calendar cgi cgitb chunk cmath cmd code codecs codeop collections
colorsys compileall compression concurrent configparser contextlib contextvars copy copyreg crypt csv ctypes
curses dataclasses datetime dbm decimal difflib dis distutils doctest email encodings ensurepip enum errno
faulthandler fcntl filecmp fileinput fnmatch fractions ftplib functools gc genericpath getopt getpass gettext glob
graphlib grp gzip hashlib heapq hmac html http idlelib imaplib imghdr imp importlib inspect io ipaddress itertools
json keyword lib2to3 linecache locale logging lzma mailbox mailcap marshal math mimetypes mmap modulefinder msilib
msvcrt multiprocessing netrc nis nntplib nt ntpath nturl2path numbers opcode operator optparse os ossaudiodev
pathlib pdb pickle pickletools pipes pkgutil platform plistlib poplib posix posixpath pprint profile pstats pty
pwd py_compile pyclbr pydoc pydoc_data pyexpat queue quopri random re readline reprlib resource rlcompleter runpy
sched secrets select selectors shelve shlex shutil signal site smtpd smtplib sndhdr socket socketserver spwd
sqlite3 sre_compile sre_constants sre_parse ssl stat statistics string stringprep struct subprocess sunau symtable
sys sysconfig syslog tabnanny tarfile telnetlib tempfile termios textwrap this threading time timeit tkinter token
tokenize tomllib trace traceback tracemalloc tty turtle turtledemo types typing unicodedata unittest urllib uu
uuid venv warnings wave weakref webbrowser winreg winsound wsgiref xdrlib xml xmlrpc zipapp zipfile zipimport zlib
zoneinfo`.split(/\s/),
);

const STRING_OR_COMMENT =
  /#.*|"""(?:\\[\s\S]|[^\\])*?"""|'''(?:\\[\s\S]|[^\\])*?'''|"(?:\\[\s\S]|[^\\"\n])*"|'(?:\\[\s\S]|[^\\'\n])*'/g;
const STATEMENT =
  /(?:^|[;:])[ \t]*(?:from\b[ \t]*([.\p{ID_Continue} \t]+?)[ \t]*\b)?import\b[ \t]*(\([^)]*\)|[^\n;]*)/gmu;
const BY_CALL = /\b(?:import_module|__import__)\(\s*['"]([\w.]+)['"]\s*\)/g;

/** Reads the text and runs none of it. In `from a import b`, `b` may be a module, so it gives `a.b`. */
export function pythonImports(source: string): PythonImport[] {
  const text = source.replace(/\r\n?/g, '\n');
  const code = text.replace(STRING_OR_COMMENT, (found) => found.replace(/[^\n]/g, ' ')).replaceAll('\\\n', '  ');
  const lineAt = lineCounter(text);
  const imports: PythonImport[] = [];
  for (const { 1: base, 2: list = '', index } of code.matchAll(STATEMENT)) {
    const from = base?.replace(/\s/g, '') ?? '';
    const level = /^\.*/.exec(from)?.[0].length ?? 0;
    const line = lineAt(index);
    for (const item of list.replace(/[()]/g, '').split(',')) {
      const [name = ''] = item.trim().split(/\s/);
      const names = `${from}.${name}`.split('.').filter((part) => part !== '');
      if (name !== '') imports.push({ level, names, line });
    }
  }
  const callLineAt = lineCounter(text);
  for (const { 1: name = '', index } of text.matchAll(BY_CALL))
    if (code[index] !== ' ') imports.push({ level: 0, names: name.split('.'), line: callLineAt(index) });
  return imports;
}

/** For offsets in ascending order. */
function lineCounter(text: string): (offset: number) => number {
  let line = 1;
  let from = 0;
  return (offset) => {
    line += text.slice(from, offset).split('\n').length - 1;
    from = offset;
    return line;
  };
}
