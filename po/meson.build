translations = i18n.gettext('whyoom', preset: 'glib', args: ['--add-location=file'])
catalogs = translations[0]
