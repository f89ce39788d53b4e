export default async function execute({ lat, lon }, { config, signal }) {
  // The service blocks clients that send more than four decimals, or no name.
  const url = `${config.base_url}/compact?lat=${lat.toFixed(4)}&lon=${lon.toFixed(4)}`;
  const response = await fetch(url, { headers: { 'user-agent': config.user_agent }, signal });
  if (!response.ok) throw new Error(`MET Norway answered ${response.status}.`);
  const { details } = (await response.json()).properties.timeseries[0].data.instant;
  return { celsius: details.air_temperature, wind_mps: details.wind_speed, source: 'MET Norway' };
}
