export default async function execute({ address }, { config, signal }) {
  const response = await fetch(`${config.base_url}/search?count=1&name=${encodeURIComponent(address)}`, { signal });
  if (!response.ok) throw new Error(`The geocoder answered ${response.status}.`);
  const [place] = (await response.json()).results ?? [];
  if (!place) {
    throw Object.assign(new Error(`No place matches "${address}". Check its spelling.`), { code: 'INVALID_INPUT' });
  }
  return { name: [place.name, place.country].filter(Boolean).join(', '), lat: place.latitude, lon: place.longitude };
}
