export default async function execute({ lat, lon }, { config, signal }) {
  const url = `${config.base_url}/air-quality?latitude=${lat}&longitude=${lon}&current=european_aqi`;
  const response = await fetch(url, { signal });
  if (!response.ok) throw new Error(`The air quality service answered ${response.status}.`);
  return { index: (await response.json()).current.european_aqi };
}
