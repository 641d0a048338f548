// All that the reader has chosen is in the address's fragment, so that a reload or a link keeps it.
// Keys without a dot are the route, which names a view. A key such as `trials.sort` is a choice
// within one of its blocks, which the server never sees.

const currentAddress = () => new URLSearchParams(location.hash.slice(1));

function currentRoute() {
  return new URLSearchParams([...currentAddress()].filter(([key]) => !key.includes(".")));
}

/** One block's choices. Those that have their default value stay out of the address. */
function choices(block, defaults) {
  return {
    read() {
      const address = currentAddress();
      const value = ([key, usual]) => [key, address.get(`${block}.${key}`) ?? usual];
      return Object.fromEntries(Object.entries(defaults).map(value));
    },
    write(changes) {
      const address = currentAddress();
      for (const [key, value] of Object.entries(changes)) {
        if (`${value}` === defaults[key]) address.delete(`${block}.${key}`);
        else address.set(`${block}.${key}`, value);
      }
      history.replaceState(history.state, "", `#${address}`);
    },
  };
}
