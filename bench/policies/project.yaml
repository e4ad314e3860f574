format: 1
name: policies
timeZone: Europe/Helsinki
