export default function execute({ place, celsius, wind_mps, unit }) {
  const temperature = unit === 'fahrenheit' ? `${Math.round(celsius * 1.8 + 32)} °F` : `${Math.round(celsius)} °C`;
  return { text: `${place}: ${temperature}, with wind at ${Math.round(wind_mps)} m/s.` };
}
