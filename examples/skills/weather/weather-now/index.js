export default async function execute({ lat, lon }, { config, signal }) {
  const query = `latitude=${lat}&longitude=${lon}&current=temperature_2m,wind_speed_10m&wind_speed_unit=ms`;
  const response = await fetch(`${config.base_url}/forecast?${query}`, { signal });
  if (!response.ok) throw new Error(`Open-Meteo answered ${response.status}.`);
  const { current } = await response.json();
  return { celsius: current.temperature_2m, wind_mps: current.wind_speed_10m, source: 'Open-Meteo' };
}
