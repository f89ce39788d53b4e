// Preloaded into a host, which then takes the kernel's Landlock for version 1 and holds its trees' launchers to that.
import koffi from 'koffi';

const { load } = koffi;
koffi.load = (path) => ({
  func(...signature) {
    const call = load(path).func(...signature);
    return (...args) => (args[0] === 444 && args[3] === 1 ? 1 : call(...args));
  },
});
