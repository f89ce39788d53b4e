throw new Error('The launcher cannot confine yet, so it runs nothing.');
